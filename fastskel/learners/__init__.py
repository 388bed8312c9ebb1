"""General learners, which know nothing of skeletons."""
