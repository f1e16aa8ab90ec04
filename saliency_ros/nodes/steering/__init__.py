"""The topics and actions through which `head_node` moves a head and is commanded."""
