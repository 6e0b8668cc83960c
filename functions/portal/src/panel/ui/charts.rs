//! Health charts, as SVG that stretches to its card. The labels are HTML, so that they do not
//! stretch.

use maud::{Markup, html};
use pombo_shared::operations::stats::StatsItem;

use super::{kind::Kind, parts::moment};
use crate::panel::session::visit::Visit;

/// A chart's height, in SVG units.
const HEIGHT: f64 = 100.0;
/// The width of one hour or day, in SVG units.
const COLUMN: usize = 10;

/// A series' CSS class, which gives its colour, and its label.
type Series = (&'static str, &'static str);

/// A chart of deliveries, one of response times, and the same numbers as a table. A poller
/// gives no response to time.
pub(crate) fn health_charts(visit: &Visit, kind: Kind, items: &[StatsItem]) -> Markup {
    html! {
        div.charts {
            (deliveries_chart(visit, items))
            @if kind != Kind::Poll { (times_chart(visit, items)) }
        }
        details {
            summary.faint { (visit.say("Como tabela", "As a table")) }
            div.scrolls tabindex="0" { (table(visit, items)) }
        }
    }
}

/// The series of [`counts`], in its order.
fn count_series(visit: &Visit) -> [Series; 3] {
    [
        ("good", visit.say("Entregues", "Delivered")),
        ("bad", visit.say("Com falha", "Failed")),
        ("faint", visit.say("Em andamento", "Pending")),
    ]
}

fn counts(item: &StatsItem) -> [u64; 3] {
    [item.delivered, item.failed, item.pending]
}

/// The series of [`times`], in its order.
fn time_series(visit: &Visit) -> [Series; 2] {
    [("cool", visit.say("Mediana", "Median")), ("warning", "p95")]
}

fn times(item: &StatsItem) -> [Option<u64>; 2] {
    [item.median_ms, item.p95_ms]
}

fn deliveries_chart(visit: &Visit, items: &[StatsItem]) -> Markup {
    let series = count_series(visit);
    let column_totals = items.iter().map(|item| counts(item).iter().sum());
    let most: u64 = column_totals.max().unwrap_or(0);
    let total = |position: usize| -> u64 { items.iter().map(|it| counts(it)[position]).sum() };

    let legend = html! {
        @for (position, (tone, label)) in series.iter().enumerate() {
            span.key.(tone) { (label) " " strong { (total(position)) } }
        }
    };
    let bars = html! {
        @for (column, item) in items.iter().enumerate() {
            (stacked_bar(column, counts(item), series, most))
        }
    };
    let title = visit.say("Entregas", "Deliveries");
    figure(title, &legend, &most.to_string(), items, &bars)
}

fn times_chart(visit: &Visit, items: &[StatsItem]) -> Markup {
    let series = time_series(visit);
    let slowest = items.iter().filter_map(|it| it.p95_ms).max().unwrap_or(0);
    let path = |position: usize| line_path(items.iter().map(|it| times(it)[position]), slowest);

    let legend = html! { @for (tone, label) in series { span.key.(tone) { (label) } } };
    let lines = html! {
        @for (position, (tone, _)) in series.iter().enumerate() {
            path.(tone) d=(path(position)) {}
        }
    };
    let title = visit.say("Tempo de resposta", "Response time");
    figure(title, &legend, &format!("{slowest} ms"), items, &lines)
}

/// The hours or days that had deliveries, newest first.
fn table(visit: &Visit, items: &[StatsItem]) -> Markup {
    let rows = items.iter().rev().filter(|item| counts(item) != [0; 3]);
    html! {
        table {
            tr {
                th { (visit.say("Desde", "From")) }
                @for (_, label) in count_series(visit) { th { (label) } }
                @for (_, label) in time_series(visit) { th { (label) } }
            }
            @for item in rows {
                tr {
                    td { (moment(item.at)) }
                    @for count in counts(item) { td { (count) } }
                    @for time in times(item) { td { @if let Some(ms) = time { (ms) " ms" } } }
                }
            }
        }
    }
}

/// A chart's card. `top` labels the top of its vertical axis, and `marks` are its bars or lines.
fn figure(title: &str, legend: &Markup, top: &str, items: &[StatsItem], marks: &Markup) -> Markup {
    let width = items.len() * COLUMN;
    html! {
        figure.card {
            figcaption { strong { (title) } (legend) }
            span.axis { (top) }
            svg role="img" aria-label=(title) preserveAspectRatio="none"
                viewBox={ "0 0 " (width) " " (HEIGHT) } { (marks) }
            div.axis {
                @if let Some(first) = items.first() { (moment(first.at)) }
                @if let Some(last) = items.last() { (moment(last.at)) }
            }
        }
    }
}

/// A value's height on a chart whose top is `most`.
fn scaled(value: u64, most: u64) -> f64 {
    (value as f64 * HEIGHT / most.max(1) as f64).round()
}

/// One column's counts, each on top of those before it.
fn stacked_bar(column: usize, counts: [u64; 3], series: [Series; 3], most: u64) -> Markup {
    let segment = |position: usize| {
        let (tone, label) = series[position];
        // A segment has a least height, since one failure among thousands must still show.
        let height = scaled(counts[position], most).max(2.0);
        let below = scaled(counts[..position].iter().sum(), most);
        let top = (HEIGHT - below - height).max(0.0);
        html! {
            rect.(tone) x=(column * COLUMN + 1) y=(top) width=(COLUMN - 2) height=(height) {
                title { (label) ": " (counts[position]) }
            }
        }
    };
    html! {
        @for (position, count) in counts.into_iter().enumerate() {
            @if count > 0 { (segment(position)) }
        }
    }
}

/// The SVG path through the values. It breaks where nothing was sent. A lone point is a line of no
/// length, which shows as a dot.
fn line_path(values: impl Iterator<Item = Option<u64>>, most: u64) -> String {
    let mut path = String::new();
    let mut follows_a_point = false;
    for (column, value) in values.enumerate() {
        if let Some(value) = value {
            let x = column * COLUMN + COLUMN / 2;
            let y = HEIGHT - scaled(value, most);
            if follows_a_point {
                path += &format!("L{x} {y}");
            } else {
                path += &format!("M{x} {y}h0");
            }
        }
        follows_a_point = value.is_some();
    }
    path
}
