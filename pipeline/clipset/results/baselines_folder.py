"""Baselines that are not vision-language models: a small trained model, or any program."""
