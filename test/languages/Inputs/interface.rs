//! Each request and mark of the crate, against closed forms.
#![forbid(unsafe_op_in_unsafe_fn)]
use adlir::Parameters;
use std::cell::RefCell;

#[derive(Clone, Parameters)]
struct Layer<T: Clone = f32> {
    pub weights: Vec<T>,
    pub(crate) bias: (f64, u8),
    #[adlir(constant)]
    activation: fn(f64) -> f64,
}

#[derive(Clone, Debug, PartialEq, Parameters)]
struct Point(f64, pub f64);

fn square(x: f64) -> f64 {
    x * x
}

fn cubic(x: &[f64]) -> f64 {
    x[0] * x[0] * x[1] + x[1] * x[2].powi(3)
}

fn products(p: &Point) -> Vec<f64> {
    vec![p.0 * p.1, p.0 + p.1, p.1 * p.1]
}

adlir::rule! {
    /// Its body has the wrong slope.
    fn root(x: f64) -> f64 { adlir::detach(x).sqrt() }
    partials = |x| (root(x), [0.5 / root(x)])
}

adlir::rule! {
    fn squares(x: &[f64], y: &mut [f64]) {
        (0..x.len()).for_each(|i| y[i] = adlir::detach(x[i] * x[i]))
    }
    jvp = |x, dx, _, dy| (0..x.len()).for_each(|i| dy[i] = 2.0 * x[i] * dx[i]),
    vjp = |x, dx, _, dy| (0..x.len()).for_each(|i| dx[i] = 2.0 * x[i] * dy[i]),
}

fn sum_of_squares(x: &[f64]) -> f64 {
    let mut y = [0.0; 3];
    squares(x, &mut y);
    y.iter().sum()
}

fn cube_root(a: &f64) -> f64 {
    let mut u = [0.0];
    let solve = |u: &mut [f64]| u[0] = a.cbrt().round();
    adlir::implicit(solve, |u, r| r[0] = u[0].powi(3) - a, &mut u);
    u[0]
}

fn inputs() {
    let layer = Layer { weights: vec![2.0f32, 3.0], bias: (1.0, 7), activation: square };
    let (value, (by_layer, by_x)) = adlir::value_and_grad(
        |(l, x)| (l.activation)((l.weights[0] * x[0] + l.weights[1] * x[1]) as f64 + l.bias.0),
        &(layer.clone(), [1.0f32, 2.0]),
    );
    assert_eq!((value, by_x, by_layer.bias), (81.0, [36.0, 54.0], (18.0, 7)));
    assert_eq!(by_layer.weights, [18.0, 36.0]);
    assert_eq!(adlir::grad(|x: &f32| x * x, &3.0f32), 6.0);
    let scratch = RefCell::new(vec![0.0]);
    let through = |x: &[f64]| {
        scratch.borrow_mut()[0] = x[0] * x[0];
        scratch.borrow()[0] * x[0]
    };
    assert_eq!(adlir::gradient(through, &[2.0]), (8.0, vec![12.0]));
}

fn matrices() {
    let (x, p) = ([2.0, 3.0, 5.0], Point(2.0, 3.0));
    assert_eq!(adlir::hessian(cubic, &x).row(2), [0.0, 75.0, 90.0]);
    assert_eq!(adlir::hvp(cubic, &x, &[1.0, 0.0, 2.0]), [6.0, 154.0, 180.0]);
    assert_eq!(adlir::jacobian(products, &p).values, [3.0, 2.0, 1.0, 1.0, 0.0, 6.0]);
    assert_eq!(adlir::jvp(products, &p, &Point(1.0, 2.0)).1, [7.0, 3.0, 12.0]);
    let (y, mut pullback) = adlir::vjp(products, &p);
    assert_eq!(pullback.apply(&y), Point(23.0, 71.0));
    assert_eq!(pullback.apply(&[0.0, 1.0, 0.0]), Point(1.0, 1.0));
    let mut sparse = adlir::Sparse::default();
    adlir::sparse_hessian(cubic, &x, &mut sparse);
    assert_eq!(sparse.row(0).collect::<Vec<_>>(), [(0, 6.0), (1, 4.0)]);
    assert!(adlir::check_gradient(cubic, &x).passed);
}

fn marks() {
    assert_eq!(adlir::grad(|x| x * adlir::detach(*x) + adlir::no_diff(|| x * x), &3.0f64), 3.0);
    assert_eq!(adlir::grad(|x| adlir::grad(|y| root(*y), x), &4.0f64), -1.0 / 32.0);
    assert_eq!(adlir::grad(sum_of_squares, &[1.0, 2.0, 3.0]), [2.0, 4.0, 6.0]);
    assert_eq!(adlir::directional_derivative(sum_of_squares, &[1.0, 2.0, 3.0], &[1.0; 3]).1, 12.0);
    assert!((adlir::grad(cube_root, &8.0f64) - 1.0 / 12.0).abs() < 1e-15);
    let decay = |rate: &f64| {
        (0..1000).fold(1.0, |y, _| {
            adlir::checkpoint(0);
            y * (1.0 - rate * y / 1000.0)
        })
    };
    assert!((adlir::grad(decay, &1.0f64) + 0.25).abs() < 1e-3);
}

fn main() {
    inputs();
    matrices();
    marks();
}
