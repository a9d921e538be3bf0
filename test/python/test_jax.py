# Compiled functions under JAX's transformations, against the same functions in jax.numpy.
# RUN: export JAX_PLATFORMS=cpu JAX_ENABLE_X64=1; %pytest
import adlir
import adlir.jax
import jax
import jax.numpy as jnp
import pytest
from common import assert_close

SOURCE = """
#include <assert.h>
#include <math.h>
void remember(int n, const double x[n], double decay, int power, double y[n]) {
  assert(power > 0);
  double state = 0;
  for (int i = 0; i < n; i++)
    y[i] = state = sin(decay * state) + pow(x[i], power);
}"""
X, ROWS = jnp.array([0.5, 1.2, -0.7]), jnp.arange(12.0).reshape(4, 3) / 7


@pytest.fixture(scope="module")
def compiled():
    return adlir.jax.function(adlir.compile(SOURCE, flags="-O1").remember)


def reference(x, decay, power):
    states = [0.0]
    for entry in x:
        states.append(jnp.sin(decay * states[-1]) + entry**power)
    return jnp.array(states[1:])


def loss(f):
    return lambda x, decay: (f(2 * x, decay, 2) ** 2).sum()


@pytest.mark.parametrize(
    "use",
    [
        lambda f: f(X, 0.3, 2),
        lambda f: jax.jit(f)(X, 0.3, jnp.int32(3)),
        lambda f: jax.jvp(lambda x, decay: f(x, decay, 2), (X, 0.3), (ROWS[1], 2.0))[1],
        lambda f: jnp.hstack(jax.jit(jax.grad(loss(f), (0, 1)))(X, 0.3)),
        lambda f: jax.vmap(jax.vmap(loss(f), (1, None)), (None, 0))(ROWS.T, X),
        lambda f: jnp.vstack(
            jax.grad(lambda x, d: jax.vmap(loss(f), (None, 0))(x, d).sum(), (0, 1))(X, ROWS[2])
        ),
        lambda f: jax.jit(jax.jacfwd(jax.grad(loss(f), (0, 1))))(X, 0.3)[0],
    ],
)
def test_agrees_with_jax(compiled, use):
    assert_close(use(compiled), use(reference))


def test_no_python_is_called(compiled):
    program = jax.jit(jax.grad(loss(compiled), (0, 1))).lower(X, 0.3).as_text()
    assert "adlir_call" in program and "callback" not in program


def test_mistakes_are_errors(compiled):
    with pytest.raises(ValueError, match="is declared with 9"):
        compiled(9, X, 0.3, 2)
    with pytest.raises(TypeError, match="decides a shape"):
        jax.jit(lambda n: compiled(n=n, x=X, decay=0.3, power=2))(3)
    with pytest.raises(Exception, match="power > 0"):
        compiled(X, 0.3, 0).block_until_ready()
