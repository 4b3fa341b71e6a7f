"""A tutor in an app, with real students."""
