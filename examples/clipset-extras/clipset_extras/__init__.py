"""Three plug-ins for clipset, one to a file. pyproject.toml names them."""
