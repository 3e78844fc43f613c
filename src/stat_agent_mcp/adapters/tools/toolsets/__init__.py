"""The declarations of the tools: a module or a folder of modules for each toolset."""
