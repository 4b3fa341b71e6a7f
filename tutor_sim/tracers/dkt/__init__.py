"""Deep Knowledge Tracing."""
