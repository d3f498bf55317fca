"""Sources that `run` asks by itself: a function, a language model and a Label Studio project."""
