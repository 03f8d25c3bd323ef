/** One message for one recipient. An id is the part of a Message-ID before the sender's domain. */
export interface Mail {
  to: string;
  subject: string;
  text: string;
  html: string;
  id: string;
  /** The ids of its thread, oldest first. */
  references: readonly string[];
  inReplyTo: string | undefined;
  /** Plain ASCII, and short enough for one header line. */
  unsubscribeUrl?: string | undefined;
}

/** What the relay said of one mail or its recipient. */
export interface Reply {
  status: number;
  /** The reply as it was written, its status included. */
  body: string;
  isCut: boolean;
  isAboutRecipient: boolean;
}
