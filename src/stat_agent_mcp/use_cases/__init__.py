"""What the product does, depending only on ports.

A module named for an action, like `run_test`, is one use case. One that ends in -ing, like
`examining`, is a step that use cases are built from.
"""
