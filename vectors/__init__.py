"""Vector files, retrofitting and graph embeddings, all on arrays rather than on the database."""
