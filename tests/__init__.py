"""The tests, of which `generator` and `networks` also run as commands."""
