//! Sends the spans of operations to an OpenTelemetry collector.

use anyhow::{Context as _, Result};
use cresset_api::BaseUrl;
use cresset_cloud::SPANS;
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider as _;
use opentelemetry_otlp::{SpanExporter, WithExportConfig as _};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;

/// Spans leave in batches, on a thread of their own. Those that find its queue full are dropped.
pub struct Traces(SdkTracerProvider);

impl Traces {
    pub fn to(collector: &BaseUrl) -> Result<Self> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let exporter =
            SpanExporter::builder().with_http().with_endpoint(format!("{collector}/v1/traces"));
        let exporter = exporter.build().context("cannot send traces")?;
        let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
        let service = Resource::builder().with_service_name("cresset").with_attribute(version);
        Ok(Self(
            SdkTracerProvider::builder()
                .with_resource(service.build())
                .with_batch_exporter(exporter)
                .build(),
        ))
    }

    pub fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("cresset"));
        let layer = layer.with_location(false).with_threads(false).with_target(false);
        layer.with_filter(Targets::new().with_target(SPANS, Level::INFO))
    }

    /// Sends what is left.
    pub async fn close(self) {
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || self.0.shutdown()).await {
            tracing::warn!(%error, "could not send the last traces");
        }
    }
}
