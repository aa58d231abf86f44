"""Records a command's model calls: a proxy process appends to an exchange log, which `importer` follows.

The proxy has a process of its own so that parsing and serving pages cannot delay a request by holding the GIL.
"""
