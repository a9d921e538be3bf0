//! Walks down Rosenbrock's valley.

fn rosenbrock(x: &[f64], steepness: f64) -> f64 {
    let term = |w: &[f64]| (1.0 - w[0]).powi(2) + steepness * (w[1] - w[0] * w[0]).powi(2);
    let terms: Vec<f64> = x.windows(2).map(term).collect();
    terms.iter().sum()
}

fn main() {
    let steepness = 10.0;
    let f = |x: &[f64]| rosenbrock(x, steepness);
    let mut x = vec![-1.0, 2.0];
    assert_eq!(adlir::gradient(f, &x), (14.0, vec![36.0, 20.0]));
    assert_eq!(
        adlir::directional_derivative(f, &x, &[1.0, -1.0]),
        (14.0, 16.0)
    );

    for step in 0..=4000 {
        let (value, gradient) = adlir::gradient(f, &x);
        if step % 1000 == 0 {
            println!("step {step:4}  f({:.4}, {:.4}) = {value:.3e}", x[0], x[1]);
        }
        x.iter_mut()
            .zip(gradient)
            .for_each(|(x, slope)| *x -= 0.01 * slope);
    }
    assert!(f(&x) < 1e-9);
}
