import { Worker, type Job } from 'bullmq';

const REST_MS = 1000;

/** BullMQ asks for a job again the moment that asking fails, which on a full Redis is thousands of times a second. */
export class PatientWorker<Data> extends Worker<Data, void> {
  protected override async moveToActive(token: string, name?: string): Promise<Job<Data, void>> {
    try {
      return await super.moveToActive(token, name);
    } catch (error) {
      await this.delay(REST_MS);
      throw error;
    }
  }
}
