//! The parameters of `walkers`, converted to the constants that every back end uses.

use crate::{
    ParamError, Params, Size,
    distribution::{Distribution, Family},
};

/// Full health, or perfect defence. Both are integers in millionths, so that results are the same on every machine.
pub const FULL: u32 = 1_000_000;

/// The state of a living person, in the order of the schema's legend and states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Susceptible,
    Incubating,
    Contagious,
    Immune,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Susceptible, Self::Incubating, Self::Contagious, Self::Immune];
    /// The legend's entry for a cell without a person.
    pub const FREE: u8 = 4;

    #[inline(always)]
    pub fn is_ill(self) -> bool {
        matches!(self, Self::Incubating | Self::Contagious)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    Random,
    Avoid,
    Still,
}

impl Movement {
    pub const NAMES: [&str; 3] = ["random", "avoid", "still"];
}

#[derive(Clone, Copy)]
pub struct Normal {
    mean: f64,
    sd: f64,
}

impl Normal {
    /// The value that lies `z` standard deviations above the mean.
    pub fn at(self, z: f64) -> f64 {
        self.mean + self.sd * z
    }

    /// The value at this `fraction` of the values above `floor`, or `None` if practically none is.
    pub fn quantile_above(self, floor: f64, fraction: f64) -> Option<f64> {
        // The lower tail of the mirrored distribution is more precise than an upper tail.
        let mirrored =
            Distribution::new(Family::Normal, -self.mean, self.sd).ok()?.truncated(f64::NEG_INFINITY, -floor)?;
        Some(-mirrored.quantile(1.0 - fraction))
    }
}

/// Fields are named after the parameters. Amounts of health and defence, and `crit_factor`, are in millionths.
#[derive(Clone, Copy)]
pub struct Rules {
    pub size: Size,
    pub people: u64,
    pub initial_infected: u64,
    pub p_infect: f64,
    pub pool: bool,
    pub illness_steps: u32,
    pub incubation: Normal,
    pub damage_delay: Normal,
    /// `None` means that immunity is permanent.
    pub immune_steps: Option<u32>,
    pub p_fatal: f64,
    pub damage: u32,
    pub p_crit: f64,
    crit_factor: u64,
    pub heal_sick: u32,
    pub heal_healthy: u32,
    pub defense: Normal,
    /// `defense_gain` times `illness_steps`, capped at [`FULL`].
    pub defense_per_illness: u32,
    pub movement: Movement,
    pub move_min_health: u32,
}

impl Rules {
    pub fn read(params: &Params) -> Self {
        let amount = |name| millionths(params.real(name)) as u32;
        let normal = |mean, sd| Normal { mean: params.real(mean), sd: params.real(sd) };
        let illness_steps = params.count("illness_steps") as u32;
        Self {
            size: params.size(),
            people: params.count("people"),
            initial_infected: params.count("initial_infected"),
            p_infect: params.real("p_infect"),
            pool: *params.get("pool") == true.into(),
            illness_steps,
            incubation: normal("incubation_mean", "incubation_sd"),
            damage_delay: normal("damage_delay_mean", "damage_delay_sd"),
            immune_steps: params.steps_or_forever("immune_steps").map(|steps| steps as u32),
            p_fatal: params.real("p_fatal"),
            damage: amount("damage"),
            p_crit: params.real("p_crit"),
            crit_factor: millionths(params.real("crit_factor")),
            heal_sick: amount("heal_sick"),
            heal_healthy: amount("heal_healthy"),
            defense: normal("defense_mean", "defense_sd"),
            defense_per_illness: amount("defense_gain").saturating_mul(illness_steps).min(FULL),
            movement: match params.word("movement") {
                "random" => Movement::Random,
                "avoid" => Movement::Avoid,
                _ => Movement::Still,
            },
            move_min_health: amount("move_min_health"),
        }
    }

    pub fn check(&self) -> Result<(), ParamError> {
        let Self { size: size @ Size { width, height }, people, initial_infected, .. } = *self;
        size.check_torus()?;
        let cells = size.cells();
        if people > cells {
            let message = format!(
                "`people` must be at most {cells}, the cells of a grid {width} wide and {height} high, not {people}"
            );
            return Err(ParamError::new(&["people", "width", "height"], message));
        }
        if initial_infected > people {
            let message = format!("`initial_infected` must be at most `people`, {people}, not {initial_infected}");
            return Err(ParamError::new(&["initial_infected", "people"], message));
        }
        Ok(())
    }

    pub fn critical_loss(&self, loss: u32) -> u32 {
        (u64::from(loss).saturating_mul(self.crit_factor) / u64::from(FULL)).min(FULL.into()) as u32
    }

    /// The state in which recovery or a vaccine leaves someone.
    #[inline(always)]
    pub fn protected_state(&self) -> State {
        if self.immune_steps == Some(0) { State::Susceptible } else { State::Immune }
    }
}

pub fn millionths(amount: f64) -> u64 {
    (amount * f64::from(FULL)).round_ties_even() as u64
}
