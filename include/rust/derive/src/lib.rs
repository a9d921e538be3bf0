//! `#[derive(Parameters)]`. It reads the few tokens that it needs itself, so that Adlir's crate
//! builds with no registry.

use proc_macro::{Delimiter, Spacing, TokenStream, TokenTree};

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn text(tokens: &[TokenTree]) -> String {
    tokens.iter().cloned().collect::<TokenStream>().to_string()
}

/// How many angle brackets are open after each token. The `>` of an arrow closes none.
fn depths(tokens: &[TokenTree]) -> Vec<i32> {
    let (mut depth, mut in_arrow) = (0, false);
    let step = |token: &TokenTree| {
        depth += is_punct(token, '<') as i32 - (is_punct(token, '>') && !in_arrow) as i32;
        in_arrow = matches!(token, TokenTree::Punct(p) if p.as_char() == '-' && p.spacing() == Spacing::Joint);
        depth
    };
    tokens.iter().map(step).collect()
}

/// The pieces between the marks that no bracket encloses.
fn split(tokens: &[TokenTree], mark: char) -> Vec<&[TokenTree]> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, depth) in depths(tokens).into_iter().enumerate() {
        if depth == 0 && is_punct(&tokens[at], mark) {
            pieces.push(&tokens[start..at]);
            start = at + 1;
        }
    }
    pieces.extend((start < tokens.len()).then(|| &tokens[start..]));
    pieces
}

struct Field {
    name: String,
    kind: String,
    constant: bool,
}

fn read_field(mut tokens: &[TokenTree], number: usize, named: bool) -> Result<Field, String> {
    let mut constant = false;
    while is_punct(&tokens[0], '#') {
        let attribute = tokens[1].to_string().replace(' ', "");
        constant |= attribute == "[adlir(constant)]";
        if attribute.starts_with("[adlir") && attribute != "[adlir(constant)]" {
            return Err("the only attribute of a field is #[adlir(constant)]".into());
        }
        tokens = &tokens[2..];
    }
    if is_word(&tokens[0], "pub") {
        let limited = tokens.len() > 2
            && matches!(&tokens[1], TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis);
        tokens = &tokens[1 + limited as usize..];
    }
    let (name, kind) = match named {
        true => (tokens[0].to_string(), text(&tokens[2..])),
        false => (number.to_string(), text(tokens)),
    };
    Ok(Field { name, kind, constant })
}

/// The parameters without their defaults, and their names.
fn read_generics(tokens: &[TokenTree]) -> (String, String) {
    let (mut declared, mut names) = (Vec::new(), Vec::new());
    for parameter in split(tokens, ',') {
        let parameter = split(parameter, '=')[0];
        let name = split(parameter, ':')[0];
        declared.push(text(parameter));
        names.push(text(&name[is_word(&name[0], "const") as usize..]));
    }
    (declared.join(","), names.join(","))
}

/// The fields, and the predicates of the `where` clause.
fn read_body(tokens: &[TokenTree]) -> Result<(Vec<Field>, Vec<String>), String> {
    let (body, named, clause) = match tokens {
        [clause @ .., TokenTree::Group(body)] => (body.stream(), true, clause),
        [TokenTree::Group(body), clause @ .., _] => (body.stream(), false, clause),
        _ => (TokenStream::new(), false, &[][..]),
    };
    let body: Vec<TokenTree> = body.into_iter().collect();
    let fields = split(&body, ',').into_iter().enumerate();
    Ok((
        fields
            .map(|(number, tokens)| read_field(tokens, number, named))
            .collect::<Result<_, _>>()?,
        split(clause.get(1..).unwrap_or(&[]), ',').into_iter().map(text).collect(),
    ))
}

fn expand(tokens: &[TokenTree]) -> Result<String, String> {
    let start = tokens.iter().position(|token| is_word(token, "struct"));
    let start = start.ok_or("only a struct can derive Parameters")?;
    let (name, rest) = (&tokens[start + 1], &tokens[start + 2..]);
    let close = depths(rest).iter().position(|&depth| depth == 0);
    let close = close.unwrap_or(0);
    let (declared, names) = read_generics(rest.get(1..close).unwrap_or(&[]));
    let (fields, mut bounds) = read_body(&rest[close + (close > 0) as usize..])?;
    let (mut visits, mut values) = (String::new(), String::new());
    for Field { name, kind, constant } in &fields {
        let (bound, value) = if *constant {
            ("::core::clone::Clone", format!("clone(&self.{name})"))
        } else {
            visits += &format!("::adlir::Parameters::visit(&self.{name}, each);");
            let call = format!("rebuild(&self.{name}, values)");
            ("::adlir::Parameters", call)
        };
        values += &format!("{name}: {bound}::{value},");
        // A bound on a type that holds the struct itself would be circular.
        bounds.extend((close > 0).then(|| format!("{kind}: {bound}")));
    }
    Ok(format!(
        "#[allow(unused_variables)]
        impl<{declared}> ::adlir::Parameters for {name}<{names}> where {bounds} {{
            type View = Self;
            fn view(&self) -> &Self {{ self }}
            fn visit(&self, each: &mut impl FnMut(f64)) {{ {visits} }}
            fn rebuild(&self, values: &mut &[f64]) -> Self {{ Self {{ {values} }} }}
        }}",
        bounds = bounds.join(",")
    ))
}

/// Every field must be `Parameters` too, or be `Clone` and marked `#[adlir(constant)]`.
#[proc_macro_derive(Parameters, attributes(adlir))]
pub fn derive_parameters(input: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let code = expand(&tokens).unwrap_or_else(|error| format!("compile_error!({error:?});"));
    code.parse().expect("the derive writes Rust")
}
