package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/stack"
	"millrace/internal/store/couchbase"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

// A test runs on a cluster only if it is listed here, since the bucket may hold other data. It must keep
// to the scopes of src, dst and metadata, read those after start, and not use w.Sandbox.
var (
	onCluster = strings.Fields(`
		TestAccessors TestAccessorsOnTheEventsOwnDocument TestAccessorWritesSayThatTheyAreJSON TestAnXattrEditCanKeepTheExpiry TestCachedReads
		TestACappedFunctionReadsEveryEarlierWrite TestAHandlersCallsTakeEffectInOrder TestAKeyThatIsNotTextIsWrittenBackToItself
		TestCursorIsStoredBeforeTheHandlerRuns TestCursorAwareFunctionsEachRunAVersionOnce TestCursorDoesNotHideAnUnfinishedEvent
		TestAWebhookIsRetriedInKeyOrder TestRetryingDeadLetters TestAReplaySettlesDeadLetters
		TestDeletesExpiriesAndBinaryDocumentsArrive TestRewritesDuringAPauseRunOnce TestOneDocumentsChangesRunInOrder
		TestPausesAndHandoversRepeatNothing TestTheLargestDocumentPassesThroughBothPaths TestFailedEventsAreKeptAndTheLaneGoesOn
		TestTransactionAndSyncGatewayDocuments TestEventIDAndOperation TestRecursionOverride
		TestAFunctionThatFellOffTheLogCatchesUp TestASecondProducerDuplicatesNothing TestOldFramesAreTrimmedOnlyOnceRead
		TestAWriteBackNeverReplacesANewerVersion TestOwnWritesAreSkippedOnlyByTheirFunction TestSelfRecursion
		TestAWriteFromAnotherDocumentsHandlerIsNeitherLostNorLeftUnhandled TestACounterOnANewerVersionDoesNotHideIt
		TestOnDeployRunsOnceBeforeAnyEvent TestReplayRepairsWhatABugDid TestReplayAndTheSource
		TestTimersAreCreatedOverwrittenAndCancelled TestAPauseKeepsTimersAndAnUndeployRemovesOnlyItsOwn TestACallbackRearmsItsTimer
		TestACallbackThatIsKilledAfterRearmingRunsAgain TestFailedCallbacksAreKeptAndBlockNoOther
		TestTimerRecordsInsideAWildcardSourceTriggerNothing TestTimersAreListedAndCancelledWithoutAScheduler
		TestAClaimThatALivingWorkerHasForgottenFires TestATimerTooLargeToBeClaimedIsRefused TestExtremeDates
		TestAPurgeKeepsThePositionAndIsReported TestARestartOfTheServerRepeatsNothing TestAFunctionFollowsCollectionsThatComeAndGo
		TestAUserWhoCannotMarkWritesIsToldWhichRoleIsMissing`)
	// These make the cluster lose writes, so it gets only src.
	withSourceOnCluster = strings.Fields(`
		TestAMirrorHealsAfterAFailover TestEachFailedRepairIsKept TestWritesSurviveCrashesAndFailovers TestAMirrorIsWholeAfterReplaysAmongFaults`)
)

// keyspacesMoved is held by the world that has changed src, dst and metadata.
var keyspacesMoved sync.Mutex

// startOnCluster is for a test that is not parallel. With no cluster named, a sandbox of its own stands for one.
func startOnCluster(t *testing.T, options ...func(*stack.Options)) *world {
	t.Helper()
	name, _, _ := strings.Cut(t.Name(), "/")
	sourceOnly := slices.Contains(withSourceOnCluster, name)
	if !sourceOnly && !slices.Contains(onCluster, name) {
		t.Skip("not listed in cluster_test.go: it needs the sandbox's controls or buckets of its own, or tests nothing of Couchbase's")
	}
	require.True(t, keyspacesMoved.TryLock(), "only one test at a time can use a cluster: leave out -parallel")
	oldSrc, oldDst, oldMetadata, oldVBuckets := src, dst, metadata, vBuckets
	t.Cleanup(func() {
		src, dst, metadata, vBuckets = oldSrc, oldDst, oldMetadata, oldVBuckets
		keyspacesMoved.Unlock()
	})

	cluster := cbtest.Open(t)
	if sourceOnly {
		cluster.NeedFaults()
	}
	src, vBuckets = cluster.NewScope().Create("in"), cluster.Partitions()
	if sourceOnly {
		// No bucket of the cluster has this name.
		dst, metadata = schema.NewKeyspace(src.Scope, "rest", "out"), schema.NewKeyspace(src.Scope, "rest", "meta")
	} else {
		rest := cluster.NewScope()
		dst, metadata = rest.Create("out"), rest.Create("meta")
	}
	w := startStack(t, append(options, func(o *stack.Options) {
		o.Clusters = append(o.Clusters, couchbase.Cluster{URL: cluster.URL, User: cluster.User, Password: cluster.Password, Buckets: []string{cluster.Bucket}})
	})...)
	w.cluster = cluster
	return w
}

func (w *world) holdPersistence() {
	if w.cluster != nil {
		w.cluster.Cause(cbtest.Hold)
		return
	}
	w.Sandbox.HoldPersistence(src.Bucket)
}

func (w *world) releasePersistence() {
	if w.cluster != nil {
		w.cluster.Cause(cbtest.Release)
		return
	}
	w.Sandbox.ReleasePersistence(src.Bucket)
}

// failOver loses the partition's changes above a seqno. A cluster loses all that were made under the hold.
func (w *world) failOver(partition uint16, keep uint64) {
	w.t.Helper()
	if w.cluster != nil {
		w.cluster.Cause(cbtest.Crash)
		w.untilSourceAnswers()
		return
	}
	require.NoError(w.t, w.Sandbox.Failover(src.Bucket, partition, keep))
}

func (w *world) purgeTombstones() {
	w.t.Helper()
	if w.cluster != nil {
		w.cluster.Cause(cbtest.Purge)
		return
	}
	require.NoError(w.t, w.Sandbox.PurgeTombstones(src.Bucket))
}

func (w *world) denySystemXattrs(deny bool) {
	w.t.Helper()
	if w.cluster != nil {
		w.cluster.Cause(map[bool]cbtest.Fault{true: cbtest.Deny, false: cbtest.Allow}[deny])
		return
	}
	w.Sandbox.DenySystemXattrs(deny)
}

func (w *world) untilSourceAnswers() {
	w.t.Helper()
	source, err := w.Store.Source(w.Ctx, src)
	require.NoError(w.t, err)
	w.Until("the source answers again", func() bool {
		_, err := source.LastChanges(w.Ctx)
		return err == nil
	})
}
