"""What people say of scenes: annotations, judgements and TREC files."""
