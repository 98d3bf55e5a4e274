//! Results as a chart: for each benchmark, a bar from the peer's time to ours, on a logarithmic scale.

use maud::html;

use super::ratios::ratio;
use super::{Kind, Results};

const SERIES: [(Kind, &str, &str); 2] = [(Kind::Plain, "-O2", "#9ecae1"), (Kind::Guided, "with a profile", "#08519c")];
const TICKS: [f64; 6] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0];
const LEFT: f64 = 150.0;
const PER_DOUBLING: f64 = 110.0;
const TOP: usize = 64;
const ROW: usize = 26;

fn x_of(ratio: f64) -> f64 {
    (LEFT + 30.0 + PER_DOUBLING * (ratio.clamp(TICKS[0], TICKS[TICKS.len() - 1]) / TICKS[0]).log2()).round()
}

/// Only the benchmarks whose twins were timed are in it.
pub fn results_chart(all: &[Results]) -> String {
    let mut rows: Vec<&Results> = all.iter().filter(|results| results.of(Kind::Peer).is_some()).collect();
    rows.sort_by_key(|results| (&results.group, &results.name));
    let (width, height, even) = (x_of(f64::MAX) + 50.0, TOP + ROW * rows.len() + 10, x_of(1.0));
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } font-family="sans-serif" font-size="12" {
            title { "Run time as a share of the peer's; lower is faster" }
            rect width="100%" height="100%" fill="white" {}
            text x="8" y="22" font-weight="bold" { "Time as a share of the peer's (left is faster)" }
            @for (x, (_, label, colour)) in [470, 550].into_iter().zip(SERIES) {
                rect x=(x) y="12" width="12" height="12" fill=(colour) {}
                text x=(x + 17) y="22" { (label) }
            }
            @for tick in TICKS {
                line x1=(x_of(tick)) x2=(x_of(tick)) y1=(TOP - 8) y2=(height - 8) stroke=(if tick == 1.0 { "black" } else { "#ddd" }) {}
                text x=(x_of(tick)) y=(TOP - 14) text-anchor="middle" { (tick) }
            }
            @for (index, results) in rows.iter().enumerate() {
                @let y = TOP + ROW * index;
                @if index == 0 || rows[index - 1].group != results.group {
                    line x1="8" x2=(width - 8.0) y1=(y - 3) y2=(y - 3) stroke="#999" {}
                    text x=(width - 8.0) y=(y + 14) text-anchor="end" font-weight="bold" { (results.group) }
                }
                text x="8" y=(y + 14) { (results.name) }
                @for (y, (kind, _, colour)) in [y, y + 10].into_iter().zip(SERIES) {
                    @if let Some(share) = ratio(results, kind) {
                        @let (x, is_faster) = (x_of(share), share < 1.0);
                        rect x=(x.min(even)) y=(y) width=((x - even).abs().max(1.0)) height="9" fill=(colour) {}
                        text x=(if is_faster { x - 4.0 } else { x + 4.0 }) y=(y + 8) font-size="10"
                            text-anchor=(if is_faster { "end" } else { "start" }) { (format!("{share:.2}")) }
                    }
                }
            }
        }
    };
    chart.into_string() + "\n"
}
