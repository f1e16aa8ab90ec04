"""`web_node`: a live page that shows what attention does, and steers it."""
