//! Health charts, as SVG that stretches to its card. The labels are HTML, so that they do not stretch.

use maud::{Markup, html};
use pombo_shared::operations::stats::StatsItem;

use super::parts::moment;
use crate::panel::session::visit::Visit;

const HEIGHT: f64 = 100.0;
const COLUMN: usize = 10;

pub(crate) fn health_charts(visit: &Visit, items: &[StatsItem]) -> Markup {
    let counted = [
        ("good", visit.say("Entregues", "Delivered")),
        ("bad", visit.say("Com falha", "Failed")),
        ("faint", visit.say("Em andamento", "Pending")),
    ];
    let timed = [("cool", visit.say("Mediana", "Median")), ("warning", "p95")];
    let counts = |item: &StatsItem| [item.delivered, item.failed, item.pending];
    let times = |item: &StatsItem| [item.median_ms, item.p95_ms];
    let most = items
        .iter()
        .map(|item| counts(item).iter().sum())
        .max()
        .unwrap_or(0);
    let slowest = items
        .iter()
        .filter_map(|item| item.p95_ms)
        .max()
        .unwrap_or(0);
    let bars = html! { @for (column, item) in items.iter().enumerate() { (bar(column, counts(item), counted, most)) } };
    let lines = html! {
        @for (series, (tone, _)) in timed.iter().enumerate() {
            path.(tone) d=(line(items.iter().map(|item| times(item)[series]), slowest)) {}
        }
    };
    let totals = html! {
        @for (series, (tone, label)) in counted.iter().enumerate() {
            span.key.(tone) { (label) " " strong { (items.iter().map(|item| counts(item)[series]).sum::<u64>()) } }
        }
    };
    let keys = html! { @for (tone, label) in timed { span.key.(tone) { (label) } } };
    html! {
        div.charts {
            (figure(visit.say("Entregas", "Deliveries"), &totals, &most.to_string(), items, &bars))
            (figure(visit.say("Tempo de resposta", "Response time"), &keys, &format!("{slowest} ms"), items, &lines))
        }
        details {
            summary.faint { (visit.say("Como tabela", "As a table")) }
            div.scrolls tabindex="0" {
                table {
                    tr {
                        th { (visit.say("Desde", "From")) }
                        @for (_, label) in counted.iter().chain(&timed) { th { (label) } }
                    }
                    @for item in items.iter().rev().filter(|item| counts(item) != [0; 3]) {
                        tr {
                            td { (moment(item.at)) }
                            @for count in counts(item) { td { (count) } }
                            @for time in times(item) { td { @if let Some(ms) = time { (ms) " ms" } } }
                        }
                    }
                }
            }
        }
    }
}

fn figure(title: &str, legend: &Markup, top: &str, items: &[StatsItem], marks: &Markup) -> Markup {
    html! {
        figure.card {
            figcaption { strong { (title) } (legend) }
            span.axis { (top) }
            svg role="img" aria-label=(title) preserveAspectRatio="none"
                viewBox={ "0 0 " (items.len() * COLUMN) " " (HEIGHT) } { (marks) }
            div.axis { @for end in [items.first(), items.last()].into_iter().flatten() { (moment(end.at)) } }
        }
    }
}

fn scaled(value: u64, most: u64) -> f64 {
    (value as f64 * HEIGHT / most.max(1) as f64).round()
}

fn bar(column: usize, counts: [u64; 3], series: [(&str, &str); 3], most: u64) -> Markup {
    html! {
        @for (position, (tone, label)) in series.iter().enumerate().filter(|(position, _)| counts[*position] > 0) {
            // One failure among thousands must still show.
            @let height = scaled(counts[position], most).max(2.0);
            @let top = (HEIGHT - scaled(counts[..position].iter().sum(), most) - height).max(0.0);
            rect.(tone) x=(column * COLUMN + 1) y=(top) width=(COLUMN - 2) height=(height) {
                title { (label) ": " (counts[position]) }
            }
        }
    }
}

/// It breaks where nothing was sent. A lone point is a line of no length, which shows as a dot.
fn line(values: impl Iterator<Item = Option<u64>>, most: u64) -> String {
    let (mut path, mut is_joined) = (String::new(), false);
    for (column, value) in values.enumerate() {
        if let Some(value) = value {
            let point = format!(
                "{} {}",
                column * COLUMN + COLUMN / 2,
                HEIGHT - scaled(value, most)
            );
            path += &if is_joined {
                format!("L{point}")
            } else {
                format!("M{point}h0")
            };
        }
        is_joined = value.is_some();
    }
    path
}
