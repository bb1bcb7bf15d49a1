"""Methods that count: mRMR, JMI, CMIM, information gain and FCBF."""
