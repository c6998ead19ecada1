//! The syntax tree of an expression, and its evaluation. Functions come from `libm`, so every machine gets the same bits.

#[derive(Clone, Debug)]
pub enum Node {
    Number(f64),
    /// An index into the expression's variables.
    Variable(usize),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negate,
    Exp,
    Log,
    Sqrt,
    Abs,
    Floor,
    Sin,
    Cos,
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Min,
    Max,
}

impl Unary {
    pub const FUNCTIONS: [Self; 7] = [Self::Exp, Self::Log, Self::Sqrt, Self::Abs, Self::Floor, Self::Sin, Self::Cos];

    pub fn name(self) -> &'static str {
        ["-", "exp", "log", "sqrt", "abs", "floor", "sin", "cos"][self as usize]
    }

    fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Exp => libm::exp(x),
            Self::Log => libm::log(x),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Floor => libm::floor(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
        }
    }
}

impl Binary {
    pub const FUNCTIONS: [Self; 2] = [Self::Min, Self::Max];

    pub fn name(self) -> &'static str {
        ["+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "min", "max"][self as usize]
    }

    pub fn of(self, left: Node, right: Node) -> Node {
        Node::Binary(self, Box::new([left, right]))
    }

    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        if a.is_nan() || b.is_nan() {
            return f64::NAN;
        }
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide if b == 0.0 => f64::NAN,
            Self::Divide => a / b,
            Self::Power => libm::pow(a, b),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::AtLeast => f64::from(a >= b),
            Self::Equal => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        }
    }
}

impl Node {
    /// Leaves are most of a tree, so they are evaluated without a call.
    #[inline(always)]
    pub fn evaluate(&self, variable: &impl Fn(usize) -> f64) -> f64 {
        match *self {
            Self::Number(number) => number,
            Self::Variable(index) => variable(index),
            _ => self.evaluate_operation(variable),
        }
    }

    fn evaluate_operation(&self, variable: &impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Unary(operation, operand) => operation.apply(operand.evaluate(variable)),
            Self::Binary(operation, pair) => operation.apply(pair[0].evaluate(variable), pair[1].evaluate(variable)),
            Self::Number(_) | Self::Variable(_) => unreachable!("`evaluate` handles the leaves"),
        }
    }

    /// Replaces a variable by a number, and renumbers the later variables.
    pub fn substitute(&mut self, removed: usize, number: f64) {
        match self {
            Self::Number(_) => {}
            Self::Variable(index) if *index == removed => *self = Self::Number(number),
            Self::Variable(index) => *index -= usize::from(*index > removed),
            Self::Unary(_, operand) => operand.substitute(removed, number),
            Self::Binary(_, pair) => pair.iter_mut().for_each(|operand| operand.substitute(removed, number)),
        }
    }

    /// The tree in prefix notation.
    pub fn canonical<'a>(&self, name: &impl Fn(usize) -> &'a String) -> String {
        match self {
            Self::Number(number) => format!("{number:?}"),
            Self::Variable(index) => format!("`{}`", name(*index)),
            Self::Unary(operation, operand) => format!("{}({})", operation.name(), operand.canonical(name)),
            Self::Binary(operation, pair) => {
                format!("{}({},{})", operation.name(), pair[0].canonical(name), pair[1].canonical(name))
            }
        }
    }
}
