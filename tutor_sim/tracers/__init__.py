"""Knowledge tracing: estimating what a student knows from their answers alone."""
