"""Answers on their way in: reading a platform's export, and charging each answer once."""
