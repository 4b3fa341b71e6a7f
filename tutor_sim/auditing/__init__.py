"""What is wrong with the content: items, skills and taggings, judged from a log."""
