"""Test forms built from blueprints."""
