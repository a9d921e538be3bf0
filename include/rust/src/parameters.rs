//! What can be differentiated by, and what a function may give.

/// A value whose floats can be listed in a fixed order, which is that of a matrix's rows and
/// columns. A derivative has the shape of the value, and copies of whatever else that holds.
///
/// Derive it for a struct; `#[adlir(constant)]` leaves a field out.
pub trait Parameters: Sized {
    /// What a function of it takes: a slice for a `Vec` or an array, else the type itself.
    type View: ?Sized;
    fn view(&self) -> &Self::View;

    /// Gives each float in turn.
    fn visit(&self, each: &mut impl FnMut(f64));

    /// A value of this shape, whose floats are taken from the front of `values`.
    fn rebuild(&self, values: &mut &[f64]) -> Self;

    /// The view of such a value, if `values` are one already.
    #[doc(hidden)]
    fn borrowed(_values: &[f64]) -> Option<&Self::View> {
        None
    }

    #[doc(hidden)]
    fn borrowed_slice(_values: &[f64]) -> Option<&[Self]> {
        None
    }
}

pub(crate) fn flatten(value: &impl Parameters) -> Vec<f64> {
    let mut values = Vec::new();
    value.visit(&mut |one| values.push(one));
    values
}

pub(crate) fn shaped<P: Parameters>(like: &P, mut values: &[f64]) -> P {
    like.rebuild(&mut values)
}

/// `f32` or `f64`.
pub trait Real: Parameters<View = Self> + Copy + Into<f64> {
    #[doc(hidden)]
    fn nearest(value: f64) -> Self;
    #[doc(hidden)]
    fn detached(self) -> Self;
}

extern "C" {
    fn adlir_detach_float_(value: f32) -> f32;
    fn adlir_detach_double_(value: f64) -> f64;
}

macro_rules! real {
    ($real:ty, $detach:ident $(, $extra:item)?) => {
        impl Real for $real {
            #[inline]
            fn nearest(value: f64) -> Self {
                value as $real
            }
            #[inline]
            fn detached(self) -> Self {
                // SAFETY: it returns its argument.
                unsafe { $detach(self) }
            }
        }

        impl Parameters for $real {
            type View = Self;
            fn view(&self) -> &Self {
                self
            }
            fn visit(&self, each: &mut impl FnMut(f64)) {
                each((*self).into())
            }
            #[inline]
            fn rebuild(&self, values: &mut &[f64]) -> Self {
                let (first, rest) = (values[0], &values[1..]);
                *values = rest;
                Self::nearest(first)
            }
            $($extra)?
        }
    };
}
real!(f32, adlir_detach_float_);
real!(
    f64,
    adlir_detach_double_,
    #[inline]
    fn borrowed_slice(values: &[f64]) -> Option<&[f64]> {
        Some(values)
    }
);

macro_rules! constants {
    ($($kind:ty),*) => {$(
        impl Parameters for $kind {
            type View = Self;
            fn view(&self) -> &Self {
                self
            }
            fn visit(&self, _: &mut impl FnMut(f64)) {}
            #[inline]
            fn rebuild(&self, _: &mut &[f64]) -> Self {
                self.clone()
            }
        }
    )*};
}
constants!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
constants!(bool, char, String, &'static str, ());

impl<P: Parameters> Parameters for Vec<P> {
    type View = [P];
    fn view(&self) -> &[P] {
        self
    }
    fn visit(&self, each: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.visit(each))
    }
    fn rebuild(&self, values: &mut &[f64]) -> Self {
        self.iter().map(|item| item.rebuild(values)).collect()
    }
    fn borrowed(values: &[f64]) -> Option<&[P]> {
        P::borrowed_slice(values)
    }
}

impl<P: Parameters, const N: usize> Parameters for [P; N] {
    type View = [P];
    fn view(&self) -> &[P] {
        self
    }
    fn visit(&self, each: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.visit(each))
    }
    fn rebuild(&self, values: &mut &[f64]) -> Self {
        std::array::from_fn(|at| self[at].rebuild(values))
    }
    fn borrowed(values: &[f64]) -> Option<&[P]> {
        P::borrowed_slice(values)
    }
}

impl<P: Parameters> Parameters for Box<P> {
    type View = P::View;
    fn view(&self) -> &P::View {
        P::view(self)
    }
    fn visit(&self, each: &mut impl FnMut(f64)) {
        P::visit(self, each)
    }
    fn rebuild(&self, values: &mut &[f64]) -> Self {
        Box::new(P::rebuild(self, values))
    }
}

impl<P: Parameters> Parameters for Option<P> {
    type View = Self;
    fn view(&self) -> &Self {
        self
    }
    fn visit(&self, each: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.visit(each))
    }
    fn rebuild(&self, values: &mut &[f64]) -> Self {
        self.as_ref().map(|item| item.rebuild(values))
    }
}

macro_rules! tuples {
    ($(($($kind:ident $at:tt),*))*) => {$(
        impl<$($kind: Parameters),*> Parameters for ($($kind,)*) {
            type View = Self;
            fn view(&self) -> &Self {
                self
            }
            fn visit(&self, each: &mut impl FnMut(f64)) {
                $(self.$at.visit(each);)*
            }
            fn rebuild(&self, values: &mut &[f64]) -> Self {
                ($(self.$at.rebuild(values),)*)
            }
        }
    )*};
}
tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
