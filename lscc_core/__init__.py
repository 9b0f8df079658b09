"""Lexical semantic change characterization."""
