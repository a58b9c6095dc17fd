//! Publishes notifications on RabbitMQ as oslo.messaging does, and waits for the broker to confirm them.

use std::collections::BTreeSet;
use std::time::Duration;

use amqprs::callbacks::ChannelCallback;
use amqprs::channel::{
    BasicPublishArguments, Channel, ConfirmSelectArguments, ExchangeDeclareArguments,
    QueueBindArguments, QueueDeclareArguments,
};
use amqprs::connection::{Connection, OpenConnectionArguments};
use amqprs::error::Error;
use amqprs::tls::TlsAdaptor;
use amqprs::{Ack, BasicProperties, Cancel, CloseChannel, FieldTable, Nack, Return};
use async_trait::async_trait;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Message, Receiver};
use crate::config::{Broker, NotificationConfig, Transport};

/// A broker that takes longer to let this host in leaves time for the next one.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Bus<'a> {
    config: &'a NotificationConfig,
    transport: &'a Transport,
    /// How many connections have been tried. Each goes to the next broker.
    tries: usize,
    link: Option<Link>,
}

/// A channel in the mode in which the broker confirms each message.
struct Link {
    channel: Channel,
    connection: Connection,
    answers: UnboundedReceiver<Result<Ack, String>>,
    /// The number of the last message. They count from 1.
    published: u64,
}

impl<'a> Bus<'a> {
    pub fn of(config: &'a NotificationConfig) -> Option<Self> {
        Some(Self { config, transport: config.transport_url.as_ref()?, tries: 0, link: None })
    }

    async fn connect(&mut self) -> Result<Link, Failure> {
        let broker = self.transport.brokers.get(self.tries % self.transport.brokers.len().max(1));
        let Broker { host, port, user, password } = broker.ok_or("no broker is named")?;
        self.tries += 1;
        let mut arguments = OpenConnectionArguments::new(host, *port, user, password.expose());
        arguments.virtual_host(&self.transport.virtual_host).connection_name("cresset");
        if self.config.ssl {
            let (authorities, name) =
                (self.config.ssl_ca_file.as_deref(), host.trim_matches(['[', ']']));
            arguments.tls_adaptor(TlsAdaptor::without_client_auth(authorities, name.to_owned())?);
        }
        let opened = tokio::time::timeout(CONNECT_PATIENCE, Connection::open(&arguments)).await;
        let opened = opened.map_err(|_| format!("{host} does not answer"))?;
        let connection = opened.map_err(|error| format!("{host}: {error}"))?;
        self.declare(&connection).await?;
        let (channel, answers) = open(&connection).await?;
        channel.confirm_select(ConfirmSelectArguments::new(false)).await?;
        Ok(Link { channel, connection, answers, published: 0 })
    }

    /// Makes the exchange, and a queue for each routing key, in which messages wait for a listener
    /// that has yet to start. One that exists is taken as it is, since a declaration that differs
    /// from it would be refused.
    async fn declare(&self, connection: &Connection) -> Result<(), Failure> {
        let NotificationConfig { control_exchange, topics, rabbit_quorum_queue, .. } = self.config;
        let durable = self.config.amqp_durable_queues || *rabbit_quorum_queue;
        let exchange = async |passive| {
            let mut arguments = ExchangeDeclareArguments::new(control_exchange, "topic");
            arguments.durable(durable).passive(passive);
            open(connection).await?.0.exchange_declare(arguments).await
        };
        if exchange(true).await.is_err() {
            exchange(false).await?;
        }
        let mut kind = FieldTable::new();
        if *rabbit_quorum_queue {
            kind.insert("x-queue-type".try_into()?, "quorum".into());
        }
        for key in
            topics.iter().flat_map(|topic| [format!("{topic}.info"), format!("{topic}.error")])
        {
            let queue = async |passive| {
                let mut arguments = QueueDeclareArguments::new(&key);
                arguments.durable(durable).passive(passive).arguments(kind.clone());
                open(connection).await?.0.queue_declare(arguments).await
            };
            if queue(true).await.is_err() {
                queue(false).await?;
            }
            let binding = QueueBindArguments::new(&key, control_exchange, &key);
            open(connection).await?.0.queue_bind(binding).await?;
        }
        Ok(())
    }

    async fn publish(&mut self, messages: &[Message]) -> Result<(), Failure> {
        // It is put back only after a success, so a failure or a time-out leads to a new one.
        let mut link =
            match self.link.take().filter(|it| it.connection.is_open() && it.channel.is_open()) {
                Some(link) => link,
                None => self.connect().await?,
            };
        let mut properties = BasicProperties::default();
        properties.with_content_type("application/json").with_content_encoding("utf-8");
        properties.with_persistence(true).with_headers(FieldTable::new());
        let mut unconfirmed = BTreeSet::new();
        for Message { level, body } in messages {
            let envelope = json!({"oslo.version": "2.0", "oslo.message": body.to_string()});
            for topic in &self.config.topics {
                let mut route = BasicPublishArguments::new(
                    &self.config.control_exchange,
                    &format!("{topic}.{level}"),
                );
                route.mandatory(true);
                link.channel
                    .basic_publish(properties.clone(), envelope.to_string().into(), route)
                    .await?;
                link.published += 1;
                unconfirmed.insert(link.published);
            }
        }
        while !unconfirmed.is_empty() {
            let ack = link.answers.recv().await.ok_or("the connection has ended")??;
            unconfirmed.retain(|it| {
                *it > ack.delivery_tag() || (*it < ack.delivery_tag() && !ack.mutiple())
            });
        }
        self.link = Some(link);
        Ok(())
    }
}

impl Receiver for Bus<'_> {
    const AT_ONCE: usize = 100;

    async fn take(&mut self, messages: &[Message]) -> Result<usize, String> {
        self.publish(messages).await.map(|()| messages.len()).map_err(|error| error.to_string())
    }
}

async fn open(
    connection: &Connection,
) -> Result<(Channel, UnboundedReceiver<Result<Ack, String>>), Error> {
    let (channel, (sender, answers)) = (connection.open_channel(None).await?, unbounded_channel());
    channel.register_callback(Answers(sender)).await?;
    Ok((channel, answers))
}

/// Passes on what the broker says of a channel's messages.
struct Answers(UnboundedSender<Result<Ack, String>>);

impl Answers {
    fn tell(&self, answer: Result<Ack, String>) {
        // No one listens on a channel that only declares.
        let _ = self.0.send(answer);
    }
}

#[async_trait]
impl ChannelCallback for Answers {
    async fn close(&mut self, _: &Channel, close: CloseChannel) -> Result<(), Error> {
        self.tell(Err(close.reply_text().clone()));
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), Error> {
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, Error> {
        Ok(active)
    }

    async fn publish_ack(&mut self, _: &Channel, ack: Ack) {
        self.tell(Ok(ack));
    }

    async fn publish_nack(&mut self, _: &Channel, _: Nack) {
        self.tell(Err("the broker has refused a message".to_owned()));
    }

    async fn publish_return(&mut self, _: &Channel, _: Return, _: BasicProperties, _: Vec<u8>) {
        self.tell(Err("its queue has gone".to_owned()));
    }
}
