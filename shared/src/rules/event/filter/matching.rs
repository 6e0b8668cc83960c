//! Whether a pattern holds for an event's data, found within a limit on work.

use super::{
    condition::Condition,
    index::{Object, Values},
    pattern::{Field, Pattern},
};

/// The work that one filter may still do on one event. A step looks at one object or one leaf.
pub(super) struct Budget {
    pub(super) steps_left: usize,
}

pub(super) struct OutOfSteps;

type Holds = Result<bool, OutOfSteps>;

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(OutOfSteps)?;
        Ok(())
    }
}

impl Pattern {
    /// Whether the pattern holds. `objects` are all that the event has at this pattern's path: one
    /// object, or the elements of lists.
    ///
    /// Several fields must hold in the same element. A field alone is judged on all of them at
    /// once, so that there `exists: false` means that no element has it.
    pub(super) fn holds(&self, objects: &[&Object], budget: &mut Budget) -> Holds {
        if objects.len() <= 1 || self.has_one_part() {
            return self.each_part_holds(objects, budget);
        }
        for object in objects {
            if self.each_part_holds(&[object], budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether it asks for one thing only: one condition, one inner pattern or one `$or`.
    fn has_one_part(&self) -> bool {
        match (self.fields.as_slice(), self.ors.as_slice()) {
            ([field], []) => field.condition.is_none() || field.inner.is_none(),
            ([], [_]) => true,
            _ => false,
        }
    }

    fn each_part_holds(&self, objects: &[&Object], budget: &mut Budget) -> Holds {
        for field in &self.fields {
            if !field.holds(objects, budget)? {
                return Ok(false);
            }
        }
        for branches in &self.ors {
            if !any_holds(branches, objects, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn any_holds(branches: &[Pattern], objects: &[&Object], budget: &mut Budget) -> Holds {
    budget.spend(1)?;
    for branch in branches {
        if branch.holds(objects, budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Field {
    fn holds(&self, objects: &[&Object], budget: &mut Budget) -> Holds {
        budget.spend(objects.len().max(1))?;
        if let Some(condition) = &self.condition
            && !self.meets(condition, objects, budget)?
        {
            return Ok(false);
        }
        let Some(inner) = &self.inner else {
            return Ok(true);
        };
        let values = objects.iter().filter_map(|object| object.get(&self.name));
        let inner_objects: Vec<&Object> = values.flat_map(Values::objects).collect();
        budget.spend(inner_objects.len())?;
        inner.holds(&inner_objects, budget)
    }

    /// Whether a leaf under this field's name meets the condition, or there is none and the
    /// condition takes that.
    fn meets(&self, condition: &Condition, objects: &[&Object], budget: &mut Budget) -> Holds {
        let values = objects.iter().filter_map(|object| object.get(&self.name));
        let mut is_absent = true;
        for leaf in values.flat_map(Values::leaves) {
            budget.spend(condition.steps_per_leaf)?;
            if condition.holds_for(leaf) {
                return Ok(true);
            }
            is_absent = false;
        }
        Ok(is_absent && condition.takes_absence)
    }
}
