"""Statistics, as pure functions on arrays of counts.

Throughout, x of n are the group's selected and total rows, y of m are the comparison group's, and NaN is undefined.
Those that every run needs use only NumPy. The rest import SciPy when called, as that takes longer than a small run.
"""
