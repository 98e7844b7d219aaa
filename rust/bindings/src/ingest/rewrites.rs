//! Converts the rewrites that `files/layouts/rewrites.py` compiles.

use botsieve_core::ingest::rows::Role;
use botsieve_core::ingest::rows::rewrites::{Condition, Expression, Rewrite};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The fields of a `Condition`, in order.
type ConditionArgument = (u8, bool, bool, Vec<[u64; 2]>, Vec<String>);
/// A role, and a literal or the roles to concatenate. None is `Expression::StartTime`.
type AssignmentArgument = (u8, Option<ExpressionArgument>);

#[derive(FromPyObject)]
enum ExpressionArgument {
    Literal(String),
    Roles(Vec<u8>),
}

fn to_role(index: u8) -> PyResult<Role> {
    Role::from_index(index)
        .ok_or_else(|| PyValueError::new_err(format!("{index} is not a valid Role")))
}

fn to_condition(argument: ConditionArgument) -> PyResult<Condition> {
    let (role, matches_unset, is_negated, ranges, patterns) = argument;
    Ok(Condition { role: to_role(role)?, matches_unset, is_negated, ranges, patterns })
}

fn to_assignment((role, expression): AssignmentArgument) -> PyResult<(Role, Expression)> {
    let expression = match expression {
        None => Expression::StartTime,
        Some(ExpressionArgument::Literal(text)) => Expression::Literal(text),
        Some(ExpressionArgument::Roles(roles)) => match roles[..] {
            [role] => Expression::Column(to_role(role)?),
            _ => {
                Expression::Concatenation(roles.into_iter().map(to_role).collect::<PyResult<_>>()?)
            }
        },
    };
    Ok((to_role(role)?, expression))
}

pub fn extract_rewrites(object: &Bound<'_, PyAny>) -> PyResult<Vec<Rewrite>> {
    let arguments: Vec<(Vec<ConditionArgument>, Vec<AssignmentArgument>)> = object.extract()?;
    let to_rewrite = |(conditions, assignments): (Vec<_>, Vec<_>)| {
        Ok(Rewrite {
            conditions: conditions.into_iter().map(to_condition).collect::<PyResult<_>>()?,
            assignments: assignments.into_iter().map(to_assignment).collect::<PyResult<_>>()?,
        })
    };
    arguments.into_iter().map(to_rewrite).collect()
}
