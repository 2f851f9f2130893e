//! Certificates: the hub's, and which ones a client accepts.
#![expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with nothing more than a C compiler"
)]

use std::io;
use std::path::Path;
use std::sync::Arc;

use aye_proto::digest;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// Also gives the certificate's pin.
pub fn acceptor(certificate: &Path, key: &Path) -> io::Result<(TlsAcceptor, String)> {
    let unreadable = |path: &Path, what, error| {
        io::Error::other(format!("{} is no {what} in PEM: {error}", path.display()))
    };
    let pin = CertificateDer::from_pem_file(certificate).map(digest);
    let pin = pin.map_err(|error| unreadable(certificate, "certificate", error))?;
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| unreadable(certificate, "certificate", error))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, "private key", error))?;
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
    let config = config
        .map_err(|error| io::Error::other(format!("the certificate and its key do not work: {error}")))?;
    Ok((Arc::new(config).into(), pin))
}

/// Makes the hub's own certificate and key in `path`, once, since links pin it.
pub fn make_own(path: &Path, host: &str) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let names = [host.trim_matches(['[', ']']).into(), "aye.localhost".into()];
    let made = rcgen::generate_simple_self_signed(names).map_err(io::Error::other)?;
    aye_store::save_privately(path, (made.cert.pem() + &made.signing_key.serialize_pem()).as_bytes())
}

pub fn connector(pin: Option<&str>) -> TlsConnector {
    let config = match pin {
        Some(pin) => {
            let pinned = Pinned(pin.into(), ring::default_provider().signature_verification_algorithms);
            ClientConfig::builder().dangerous().with_custom_certificate_verifier(Arc::new(pinned))
        }
        None => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            ClientConfig::builder().with_root_certificates(roots)
        }
    };
    Arc::new(config.with_no_client_auth()).into()
}

#[derive(Debug)]
struct Pinned(String, WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match digest(certificate) == self.0 {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(Error::General("its certificate is not the one that the link pins".into())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
