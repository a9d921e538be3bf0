import numpy as np


def assert_close(got, wanted, tolerance=1e-12):
    """Relative to the largest entry, which must not be zero."""
    assert np.shape(got) == np.shape(wanted)
    assert np.abs(np.subtract(got, wanted)).max() < tolerance * np.abs(wanted).max()


def exact_jacobian(function, x):
    """By complex steps through a NumPy version of the function."""
    x = np.asarray(x, float)
    steps = np.eye(x.size).reshape(x.size, *x.shape)
    columns = [np.imag(function(x + 1e-30j * step)) * 1e30 for step in steps]
    return np.stack(columns, -1).reshape(np.shape(columns[0]) + x.shape)
