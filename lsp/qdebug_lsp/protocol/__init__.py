"""The thin layer between the features and pygls."""
