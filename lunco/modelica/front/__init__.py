"""The front end: from Modelica text to a flat `Model` of scalars.

library, tokens, parser   find and parse classes, as they are asked for
scopes                    look names up; instantiate classes with their modifiers
elaborate, builtins       expressions as scalars, arrays and records of `Expr`
functions                 functions as statements on scalars
equations, algorithms     a model's sections as scalar equations
connections               connection sets and streams
flatten                   walks the instance tree and collects the result
"""
