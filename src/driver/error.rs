//! Why `kelvin` stops, and with what status.

use std::io;
use std::path::Path;

use crate::ir::InterpretError;
use crate::{backend, passes};

#[derive(Debug)]
pub enum Error {
    /// Errors in source or IR, as they are to be shown, in colour.
    Rendered(String),
    /// Something else that is wrong with the user's files or machine.
    Input(String),
    Usage(String),
    /// A bug of ours.
    Internal {
        stage: String,
        function: Option<String>,
        message: String,
    },
}

impl Error {
    /// `action` completes "cannot …".
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Error {
        let text = error.to_string();
        let cause = text.split(" (os error").next().unwrap_or(&text).to_lowercase();
        Error::Input(format!("cannot {action} `{}`: {cause}", path.display()))
    }

    pub fn internal(stage: &str, message: String) -> Error {
        Error::Internal { stage: stage.into(), function: None, message }
    }

    pub fn status(&self) -> u8 {
        match self {
            Error::Rendered(_) | Error::Input(_) => 1,
            Error::Usage(_) => 2,
            Error::Internal { .. } => 70,
        }
    }
}

impl From<passes::Failure> for Error {
    fn from(failure: passes::Failure) -> Error {
        match failure {
            passes::Failure::Bug { pass, function, message } => {
                Error::Internal { stage: format!("pass `{pass}`"), function, message }
            }
            passes::Failure::Plugin(message) => Error::Input(message),
        }
    }
}

impl From<backend::Error> for Error {
    fn from(backend::Error { function, message }: backend::Error) -> Error {
        Error::Internal { stage: "the back end".into(), function, message }
    }
}

impl From<InterpretError> for Error {
    fn from(error: InterpretError) -> Error {
        match error {
            InterpretError::Unrunnable(reason) => Error::Input(reason),
            error => Error::internal("the interpreter", error.to_string()),
        }
    }
}
