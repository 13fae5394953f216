//! A gauge with labels, whose series are all replaced together.
//!
//! The `GaugeVec` of prometheus keeps some 500 bytes for each series, so that each can be updated by itself.
//! Every config has three series, and a plain list of them takes a sixth of that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prometheus::Result;
use prometheus::core::{Collector, Desc};
use prometheus::proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType};

use crate::key::{Name, name};

/// Clones share their series.
#[derive(Clone)]
pub struct Gauges {
    description: Desc,
    series: Arc<Mutex<Vec<Series>>>,
}

struct Series {
    label_values: Vec<Name>,
    value: f64,
}

impl Gauges {
    pub(super) fn new(name: &str, help: &str, labels: &[&str]) -> Result<Self> {
        let labels = labels.iter().map(ToString::to_string).collect();
        let description = Desc::new(name.into(), help.into(), labels, HashMap::new())?;
        Ok(Self { description, series: Arc::default() })
    }

    /// Adds a series. No other since the last [`Gauges::reset`] may have the same label values.
    pub fn add(&self, label_values: &[&str], value: f64) {
        let label_values = label_values.iter().copied().map(name).collect();
        self.series().push(Series { label_values, value });
    }

    pub(super) fn reset(&self) {
        *self.series() = Vec::new();
    }

    fn series(&self) -> MutexGuard<'_, Vec<Series>> {
        self.series.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn metric(&self, series: &Series) -> Metric {
        let names = self.description.variable_labels.iter();
        let mut labels: Vec<LabelPair> = names.zip(&series.label_values).map(label).collect();
        // Prometheus's own gauges print their labels in this order, and people's scripts may rely on it.
        labels.sort();
        let mut gauge = Gauge::default();
        gauge.set_value(series.value);
        let mut metric = Metric::from_label(labels);
        metric.set_gauge(gauge);
        metric
    }
}

fn label((name, value): (&String, &Name)) -> LabelPair {
    let mut label = LabelPair::default();
    label.set_name(name.clone());
    label.set_value(value.to_string());
    label
}

impl Collector for Gauges {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.description]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut family = MetricFamily::default();
        family.set_name(self.description.fq_name.clone());
        family.set_help(self.description.help.clone());
        family.set_field_type(MetricType::GAUGE);
        family.set_metric(self.series().iter().map(|series| self.metric(series)).collect());
        vec![family]
    }
}

#[cfg(test)]
mod tests {
    use prometheus::{GaugeVec, Registry, TextEncoder, opts};

    use super::*;

    fn page(collector: impl Collector + 'static) -> String {
        let registry = Registry::new();
        registry.register(Box::new(collector)).unwrap();
        TextEncoder::new().encode_to_string(&registry.gather()).unwrap()
    }

    #[test]
    fn the_page_is_that_of_prometheus_own_gauges() {
        let labels = ["kind", "config"];
        let ours = Gauges::new("ready", "Whether it is.", &labels).unwrap();
        let theirs = GaugeVec::new(opts!("ready", "Whether it is."), &labels).unwrap();
        ours.add(&["NamespaceConfig", "gone"], 1.0);
        ours.reset();

        for (values, value) in
            [(["UserConfig", "b"], 0.25), (["GroupConfig", "c\"\n"], 3.0), (["", "a"], 0.0)]
        {
            ours.add(&values, value);
            theirs.with_label_values(&values).set(value);
        }

        assert_eq!(page(ours), page(theirs));
    }
}
