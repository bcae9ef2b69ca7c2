"""Timings of every command, Python call and HTTP route, at several graph sizes."""
