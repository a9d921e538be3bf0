//! Rust's kinds of data, each checked against differences in both modes.

#[derive(Clone)]
enum Expression {
    Input(usize),
    Constant(f64),
    Sum(Vec<Expression>),
    Product(Box<Expression>, Box<Expression>),
    Sine(Option<Box<Expression>>),
}

fn evaluate(expression: &Expression, x: &[f64]) -> f64 {
    match expression {
        Expression::Input(at) => x[*at],
        Expression::Constant(value) => *value,
        Expression::Sum(terms) => terms.iter().map(|term| evaluate(term, x)).sum(),
        Expression::Product(a, b) => evaluate(a, x) * evaluate(b, x),
        Expression::Sine(inner) => inner.as_ref().map_or(1.0, |e| evaluate(e, x).sin()),
    }
}

fn enums(x: &[f64]) -> f64 {
    let mut tree = Expression::Sine(None);
    for (at, &value) in x.iter().enumerate() {
        let sine = Expression::Sine(Some(Box::new(tree.clone())));
        let product = Expression::Product(Box::new(sine), Box::new(Expression::Constant(value)));
        tree = Expression::Sum(vec![product, Expression::Input(x.len() - 1 - at)]);
    }
    evaluate(&tree, x)
}

#[derive(Clone, Copy)]
struct Sample {
    flag: bool,
    pair: (f64, u16),
    weight: f64,
}

fn structs(x: &[f64]) -> f64 {
    let sample = |(i, &v): (usize, &f64)| Sample {
        flag: i % 2 == 0,
        pair: (v, i as u16),
        weight: v * x[0],
    };
    let mut samples: Vec<Sample> = x.iter().enumerate().map(sample).collect();
    samples.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    samples.retain(|s| s.flag || s.pair.1 > 1);
    samples.iter().fold(0.3, |y: f64, s| {
        y.tanh() * s.pair.0 + s.weight * f64::from(s.pair.1)
    })
}

fn traits(x: &[f64]) -> f64 {
    let mut steps: Vec<Box<dyn Fn(f64) -> f64>> = Vec::new();
    for &v in x {
        steps.push(Box::new(move |y| y * v));
        steps.push(Box::new(move |y| {
            (y + v).ln().max(-1.0) + v.powf(1.5).abs()
        }));
    }
    steps.iter().fold(1.0, |y, step| step(y))
}

fn verify(f: impl Fn(&[f64]) -> f64 + Copy) {
    let x = [0.83, 0.41, 1.27, 0.59, 1.04];
    let (value, gradient) = adlir::gradient(f, &x);
    assert_eq!(value, f(&x));
    let size = gradient.iter().fold(0.0, |size: f64, g| size.max(g.abs()));
    for i in 0..x.len() {
        let moved =
            |by: f64| std::array::from_fn::<f64, 5, _>(|k| x[k] + if k == i { by } else { 0.0 });
        let wanted = (f(&moved(1e-6)) - f(&moved(-1e-6))) / 2e-6;
        let direction = std::array::from_fn::<f64, 5, _>(|k| f64::from(k == i));
        let (_, slope) = adlir::directional_derivative(f, &x, &direction);
        assert!((gradient[i] - wanted).abs() < 1e-7 * size && (slope - wanted).abs() < 1e-7 * size);
    }
}

fn main() {
    verify(enums);
    verify(structs);
    verify(traits);
    std::panic::set_hook(Box::new(|_| {}));
    assert!(std::panic::catch_unwind(|| adlir::gradient(|x| x[0] * x[7], &[1.0])).is_err());
}
