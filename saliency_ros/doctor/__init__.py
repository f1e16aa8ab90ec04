"""Checks an installation. It must load where the package's libraries do not."""
