//! What tools cost a model.

use crate::protocol::Item;
use crate::text;

/// A tool's estimated tokens. A host sends the model its name, description and input schema.
pub fn cost(tool: &Item) -> usize {
    let parts = tool
        .json
        .view()
        .pick(["name", "description", "inputSchema"]);
    text::estimated_tokens(parts.iter().map(|part| part.bytes().len()).sum())
}

/// Each tool's cost, the dearest first.
pub fn costs(tools: &[Item]) -> Vec<(&str, usize)> {
    let mut costs: Vec<(&str, usize)> = tools
        .iter()
        .map(|tool| (tool.name.as_str(), cost(tool)))
        .collect();
    costs.sort_by_key(|&(_, tokens)| std::cmp::Reverse(tokens));
    costs
}

/// The costs as a bar chart, a line to a tool.
pub fn cost_chart(costs: &[(&str, usize)]) -> Vec<String> {
    const BAR: usize = 30;
    let most = costs.first().map_or(1, |&(_, tokens)| tokens.max(1));
    let names = costs
        .iter()
        .map(|(name, _)| text::width(name))
        .max()
        .unwrap_or(0)
        .min(32);
    costs
        .iter()
        .map(|(name, tokens)| {
            format!(
                "{} {tokens:>6} {}",
                text::pad(name, names),
                "■".repeat((tokens * BAR).div_ceil(most))
            )
        })
        .collect()
}
