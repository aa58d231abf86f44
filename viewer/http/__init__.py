"""Request and response handling that the pages and the API share. It imports neither."""
