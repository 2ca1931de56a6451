"""Signing in and out, and what protects a browser that is signed in."""
