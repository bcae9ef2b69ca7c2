"""Training the `trained` method on a graph, with no labels. `trainer.train` is the way in."""
