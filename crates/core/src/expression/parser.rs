//! The grammar of expressions, as a Pratt parser from `winnow`.

use std::ops::Range;

use winnow::{
    LocatingSlice, Parser, Stateful,
    ascii::{float, multispace0},
    combinator::{Infix, Prefix, alt, delimited, expression, opt, separated, terminated},
    error::{ErrMode, ParserError},
    stream::Location,
    token::{any, take_till, take_while},
};

use super::{
    Expression, ExpressionError,
    tree::{Binary, Node, Unary},
};
use crate::names;

type Variables = Vec<(String, Range<usize>)>;
type Input<'a> = Stateful<LocatingSlice<&'a str>, State>;
type Error = ErrMode<ExpressionError>;

#[derive(Debug, Default)]
struct State {
    variables: Variables,
    depth: usize,
}

impl ParserError<Input<'_>> for ExpressionError {
    type Inner = Self;

    fn from_input(input: &Input<'_>) -> Self {
        Self { span: next_character(input), message: "expected a number, a name or `(` here".into() }
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

fn next_character(input: &Input<'_>) -> Range<usize> {
    let start = input.current_token_start();
    start..start + input.chars().next().map_or(0, char::len_utf8)
}

fn refuse<T>(span: Range<usize>, message: impl Into<String>) -> Result<T, Error> {
    Err(ErrMode::Cut(ExpressionError { span, message: message.into() }))
}

pub fn parse(text: &str) -> Result<(Node, Variables), ExpressionError> {
    if let Some((start, _)) = text.char_indices().nth(Expression::MAX_CHARS) {
        let message = format!("an expression has at most {} characters", Expression::MAX_CHARS);
        return Err(ExpressionError { span: start..text.len(), message });
    }
    let mut input = Input { input: LocatingSlice::new(text), state: State::default() };
    match comparison(&mut input).and_then(|root| if input.is_empty() { Ok(root) } else { unexpected(&input) }) {
        Ok(root) => Ok((root, input.state.variables)),
        Err(error) => Err(error.into_inner().expect("the input is complete")),
    }
}

/// The error for text that follows a complete expression.
fn unexpected<T>(input: &Input<'_>) -> Result<T, Error> {
    let message = match input.chars().next() {
        Some(')') => "this `)` closes nothing",
        Some(',') => "a comma only separates the values of `min` or `max`; numbers have a decimal point",
        Some('=') => "equality is written `==`",
        Some('<' | '>') => "two comparisons cannot be chained; write `(a < b) * (b < c)`",
        Some('&' | '|') => "for \"and\" multiply two comparisons, and for \"or\" take their `max`",
        _ => "expected an operator here, such as `*` or `+`; a name with a space or `-` goes in backticks",
    };
    refuse(next_character(input), message)
}

fn comparison(input: &mut Input<'_>) -> Result<Node, Error> {
    let left = arithmetic(input)?;
    let sign = |operation: Binary| operation.name().value(operation);
    let mut comparisons =
        [Binary::AtMost, Binary::AtLeast, Binary::Equal, Binary::Unequal, Binary::Less, Binary::Greater].map(sign);
    match opt(alt(&mut comparisons[..])).parse_next(input)? {
        Some(operation) => Ok(operation.of(left, arithmetic(input)?)),
        None => Ok(left),
    }
}

fn arithmetic(input: &mut Input<'_>) -> Result<Node, Error> {
    const SUM: i64 = 1;
    const PRODUCT: i64 = 3;
    const SIGN: i64 = 5;
    const POWER: i64 = 7;
    let sign = alt((
        '-'.value(Prefix(SIGN, |_, operand| Ok(Node::Unary(Unary::Negate, Box::new(operand))))),
        '+'.value(Prefix(SIGN, |_, operand| Ok(operand))),
    ));
    let operator = alt((
        |input: &mut Input<'_>| refuse("**".span().parse_next(input)?, "a power is written with `^`"),
        '+'.value(Infix::Left(SUM, |_, a, b| Ok(Binary::Add.of(a, b)))),
        '-'.value(Infix::Left(SUM, |_, a, b| Ok(Binary::Subtract.of(a, b)))),
        '*'.value(Infix::Left(PRODUCT, |_, a, b| Ok(Binary::Multiply.of(a, b)))),
        '/'.value(Infix::Left(PRODUCT, |_, a, b| Ok(Binary::Divide.of(a, b)))),
        '^'.value(Infix::Right(POWER, |_, a, b| Ok(Binary::Power.of(a, b)))),
    ));
    multispace0(input)?;
    expression(terminated(operand, multispace0))
        .prefix(terminated(sign, multispace0))
        .infix(terminated(operator, multispace0))
        .parse_next(input)
}

fn operand(input: &mut Input<'_>) -> Result<Node, Error> {
    let first = next_character(input);
    match input.chars().next() {
        Some('(') => match <[Node; 1]>::try_from(arguments(input)?) {
            Ok([only]) => Ok(only),
            Err(_) => {
                refuse(first, "these parentheses hold a comma, but follow no function; numbers have a decimal point")
            }
        },
        Some('`') => match opt(delimited('`', take_till(0.., '`'), '`').with_span()).parse_next(input)? {
            Some((name, span)) => Ok(variable(input, name, span)),
            None => refuse(first, "this backtick is never closed"),
        },
        Some('0'..='9' | '.') => match float::<_, f64, _>.with_span().parse_next(input)? {
            (number, _) if number.is_finite() => Ok(Node::Number(number)),
            (_, span) => refuse(span, "this number is too large"),
        },
        _ => {
            let word = take_while(1.., |letter: char| letter.is_alphanumeric() || "_.".contains(letter));
            let (name, span) = terminated(word.with_span(), multispace0).parse_next(input)?;
            if input.starts_with('(') { call(input, name, span) } else { Ok(variable(input, name, span)) }
        }
    }
}

fn variable(input: &mut Input<'_>, name: &str, span: Range<usize>) -> Node {
    let variables = &mut input.state.variables;
    let index = variables.iter().position(|(known, _)| known == name).unwrap_or(variables.len());
    if index == variables.len() {
        variables.push((name.into(), span));
    }
    Node::Variable(index)
}

fn call(input: &mut Input<'_>, name: &str, span: Range<usize>) -> Result<Node, Error> {
    if let Some(function) = Unary::FUNCTIONS.into_iter().find(|function| function.name() == name) {
        return match <[Node; 1]>::try_from(arguments(input)?) {
            Ok([only]) => Ok(Node::Unary(function, Box::new(only))),
            Err(_) => refuse(span, format!("`{name}` takes one value")),
        };
    }
    let Some(function) = Binary::FUNCTIONS.into_iter().find(|function| function.name() == name) else {
        let known = Unary::FUNCTIONS.map(Unary::name).into_iter().chain(Binary::FUNCTIONS.map(Binary::name));
        return refuse(span, format!("there is no function `{name}`; {}", names::hint(name, known)));
    };
    let values = arguments(input)?;
    if values.len() < 2 {
        return refuse(span, format!("`{name}` takes two or more values"));
    }
    Ok(values.into_iter().reduce(|a, b| function.of(a, b)).expect("there are values"))
}

/// One or more expressions in parentheses, separated by commas.
fn arguments(input: &mut Input<'_>) -> Result<Vec<Node>, Error> {
    let opening = next_character(input);
    any::<_, Error>(input)?;
    input.state.depth += 1;
    if input.state.depth > Expression::MAX_DEPTH {
        return refuse(opening, format!("parentheses may be nested at most {} deep", Expression::MAX_DEPTH));
    }
    let values =
        separated(1.., |input: &mut Input<'_>| comparison(input).map_err(ErrMode::cut), ',').parse_next(input)?;
    input.state.depth -= 1;
    match opt(')').parse_next(input)? {
        Some(_) => Ok(values),
        None if input.is_empty() => refuse(opening, "this `(` is never closed"),
        None => unexpected(input),
    }
}
