"""Student models: one account of learning, from which its fit and its tracer are derived."""
