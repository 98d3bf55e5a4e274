//! The types that contain themselves.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::check::{Program, Shape, Ty, Types};

type Graph = SecondaryMap<Ty, Vec<Ty>>;

/// Each enum, after those that it holds by value, with whether it holds itself.
pub fn enums_innermost_first(types: &Types) -> Vec<(Ty, bool)> {
    let mut holds = Graph::new();
    for outer in types.enums() {
        let mut parts: Vec<Ty> = types.members(outer).concat();
        while let Some(part) = parts.pop() {
            match types.shape(part) {
                Shape::Tuple | Shape::Optional => parts.extend(types.parts(part)),
                Shape::Struct(_) if types.is_value_struct(part) => parts.extend(types.fields(part)),
                Shape::Enum(_) => holds[outer].push(part),
                _ => {}
            }
        }
    }
    innermost_first(&types.enums().collect::<Vec<_>>(), &holds)
}

/// The structs that have an identity, have their text written, and may reach themselves.
pub fn written_in_cycles(Program { types, written_types, .. }: &Program) -> EntitySet<Ty> {
    let mut holds = Graph::new();
    for &ty in written_types {
        holds[ty] = if types.nominal_id(ty).is_some() { types.members(ty).concat() } else { types.parts(ty).to_vec() };
    }
    let has_identity = |ty| matches!(types.shape(ty), Shape::Struct(_)) && !types.is_value_struct(ty);
    let mut cyclic = EntitySet::new();
    cyclic.extend(
        innermost_first(written_types, &holds).into_iter().filter(|it| it.1 && has_identity(it.0)).map(|it| it.0),
    );
    cyclic
}

/// Each node after those that it holds, with whether it lies on a cycle. This is Kosaraju's algorithm for strongly
/// connected components.
fn innermost_first(nodes: &[Ty], holds: &Graph) -> Vec<(Ty, bool)> {
    let mut held_by = Graph::new();
    for &outer in nodes {
        holds[outer].iter().for_each(|&inner| held_by[inner].push(outer));
    }
    let mut visited = EntitySet::new();
    let finished: Vec<Ty> = nodes.iter().flat_map(|&ty| postorder(&held_by, ty, &mut visited)).collect();
    visited.clear();
    let mut ordered = Vec::new();
    for component in finished.into_iter().rev().map(|ty| postorder(holds, ty, &mut visited)) {
        ordered.extend(component.iter().map(|&ty| (ty, component.len() > 1 || holds[ty].contains(&ty))));
    }
    ordered
}

/// The nodes not yet visited that `start` reaches.
fn postorder(graph: &Graph, start: Ty, visited: &mut EntitySet<Ty>) -> Vec<Ty> {
    let mut order = Vec::new();
    let mut stack = Vec::from_iter(visited.insert(start).then(|| (start, graph[start].iter())));
    while let Some((node, successors)) = stack.last_mut() {
        match successors.find(|&&next| visited.insert(next)) {
            Some(&next) => stack.push((next, graph[next].iter())),
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}
