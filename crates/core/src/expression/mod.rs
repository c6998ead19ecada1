//! Arithmetic expressions, such as `beta * (1 - masks)`.
//!
//! An [`Expression`] is a syntax tree whose variables are only names. A [`Formula`] is an expression whose names have
//! been looked up in a model's schema. A missing value (null) is NaN, and makes every result that uses it NaN too.

mod formula;
mod parser;
mod tree;

use std::{fmt, ops::Range, sync::Arc};

pub(crate) use formula::Source;
pub use formula::{Formula, Scope};
use tree::Node;

/// A mistake in an expression.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ExpressionError {
    /// The bytes of the expression's text that are at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
}

/// A parsed expression. It displays as it was written.
#[derive(Clone, Debug)]
pub struct Expression {
    text: Arc<str>,
    root: Node,
    /// The distinct names, each with the place of its first use.
    variables: Vec<(String, Range<usize>)>,
}

impl Expression {
    /// The most characters that an expression may have.
    pub const MAX_CHARS: usize = 1000;
    /// How deeply parentheses and function calls may be nested.
    pub const MAX_DEPTH: usize = 32;

    /// Parses an expression. Its names are not looked up yet.
    pub fn parse(text: &str) -> Result<Self, ExpressionError> {
        let (root, variables) = parser::parse(text)?;
        Ok(Self { text: text.into(), root, variables })
    }

    /// An expression that is a single name, whatever characters that has.
    pub fn variable(name: &str) -> Self {
        Self { text: name.into(), root: Node::Variable(0), variables: vec![(name.into(), 0..name.len())] }
    }

    /// An expression that is a single number.
    pub fn number(number: f64) -> Self {
        Self { text: number.to_string().into(), root: Node::Number(number), variables: Vec::new() }
    }

    /// The names that the expression uses, each with the place of its first use.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Range<usize>)> + Clone {
        self.variables.iter().map(|(name, span)| (name.as_str(), span.clone()))
    }

    /// Replaces a name by a number.
    pub fn substitute(&mut self, name: &str, number: f64) {
        if let Some(index) = self.variables.iter().position(|(known, _)| known == name) {
            self.variables.remove(index);
            self.root.substitute(index, number);
        }
    }

    /// The value, if the expression has no names.
    pub fn constant(&self) -> Option<f64> {
        self.variables.is_empty().then(|| self.root.evaluate(&|_| f64::NAN))
    }

    /// A text that does not depend on spaces or needless parentheses. It enters run seeds, so it must never change.
    pub fn canonical(&self) -> String {
        self.root.canonical(&|index| &self.variables[index].0)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> f64 {
        let mut expression = Expression::parse(text).unwrap();
        [("x", 3.0), ("a b-c", 5.0), ("β.value", 7.0)]
            .into_iter()
            .for_each(|(name, to)| expression.substitute(name, to));
        expression.constant().unwrap()
    }

    #[test]
    fn operators_bind_as_in_mathematics() {
        for (text, expected) in [
            ("1 + 2 * 3", 7.0),
            ("(1 + 2) * 3", 9.0),
            ("10 - 4 - 3", 3.0),
            ("12 / 3 / 2", 2.0),
            ("-2^2", -4.0),
            ("2^3^2", 512.0),
            ("2^-1 * 4", 2.0),
            ("-x * -x", 9.0),
            ("x-1", 2.0),
            ("1 + 1 > x - 2", 1.0),
            ("(x <= 3) + (x < 3) + (x == 3) + (x != 3) + (x >= 4)", 2.0),
            (" min( x , 2, 9 ) + max(1,x)\n", 5.0),
            ("floor(-0.5) + abs(-2) + sqrt(9) + log(exp(0)) + sin(0) + cos(0)", 5.0),
            ("`a b-c` * β.value + .5e1 + 1.", 41.0),
        ] {
            assert_eq!(value(text), expected, "{text}");
        }
    }

    #[test]
    fn a_division_by_zero_is_null_in_everything_that_uses_it() {
        for text in
            ["1 / 0", "0 / 0", "1 / 0 > 2", "1 / 0 != 2", "min(1, 1 / 0)", "max(1 / 0, 1)", "(1 / 0)^0", "1^(1 / 0)"]
        {
            assert!(value(text).is_nan(), "{text}");
        }
    }

    #[test]
    fn errors_point_at_the_mistake() {
        let (deep, long) = ("(".repeat(33) + "1" + &")".repeat(33), "1+".repeat(500) + "1");
        for (text, marked, message) in [
            ("1 + * 2", "*", "expected a number, a name or `(`"),
            ("1 +", "", "expected a number, a name or `(`"),
            ("", "", "expected a number, a name or `(`"),
            ("2 * (1 + x", "(", "never closed"),
            ("1 + x)", ")", "closes nothing"),
            ("2 x", "x", "expected an operator"),
            ("0,5 * x", ",", "decimal point"),
            ("x ** 2", "**", "`^`"),
            ("x = 2", "=", "`==`"),
            ("1 < x < 2", "<", "two comparisons"),
            ("1 + coss(x)", "coss", "did you mean `cos`"),
            ("exp(1, 2)", "exp", "one value"),
            ("min(1)", "min", "two or more"),
            ("`a + 1", "`", "never closed"),
            ("1e999", "1e999", "too large"),
            (&deep, "(", "32"),
            (&long, "1", "1000"),
        ] {
            let error = Expression::parse(text).unwrap_err();
            assert!(&text[error.span.clone()] == marked && error.message.contains(message), "{text}: {error:?}");
        }
    }

    #[test]
    fn the_longest_chains_of_operators_fit_on_the_stack() {
        assert_eq!(value(&("-".repeat(998) + "1")), 1.0);
        assert_eq!(value(&("1^".repeat(499) + "1")), 1.0);
    }

    #[test]
    fn the_canonical_text_is_pinned_and_ignores_layout() {
        for text in ["-a*(1-max(b,2.50))>=pi", "((-`a`) * (1 - max(b, 25e-1))) >= pi"] {
            assert_eq!(Expression::parse(text).unwrap().canonical(), ">=(*(-(`a`),-(1.0,max(`b`,2.5))),`pi`)");
        }
    }
}
